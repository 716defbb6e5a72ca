version: 1
credit: Written for the tests.
questions:
  gave_up: Did the agent give up?
  mood:
    ask: How does the user feel?
    choices: [calm, annoyed, no]
  care:
    ask: How careful was the agent?
    scale: [1, 5]
