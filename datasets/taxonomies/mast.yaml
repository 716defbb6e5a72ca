version: 1
name: mast
credit: The categories are those of MAST, the Multi-Agent System Failure Taxonomy; the wording is this project's.
categories:
  - id: disobey_task_specification
    name: Disobeyed the task
    definition: An agent broke a requirement or limit that the task states.
  - id: disobey_role_specification
    name: Disobeyed its role
    definition: An agent did work that belongs to another role, or left its own undone.
  - id: step_repetition
    name: Repeated a step
    definition: Work that was already finished was done again for no reason.
  - id: loss_of_conversation_history
    name: Lost the history
    definition: An agent went on as though recent turns had not happened.
  - id: unaware_of_termination_conditions
    name: Did not know when to stop
    definition: The run carried on after the point at which it should have ended.
  - id: conversation_reset
    name: Restarted the conversation
    definition: The dialogue began afresh without cause, and the progress made was dropped.
  - id: fail_to_ask_for_clarification
    name: Did not ask
    definition: An agent guessed at something unclear or missing when it could have asked.
  - id: task_derailment
    name: Drifted off the task
    definition: The work turned to something that does not serve the goal.
  - id: information_withholding
    name: Withheld information
    definition: An agent knew something that another needed, and did not pass it on.
  - id: ignored_other_agents_input
    name: Ignored another agent
    definition: An agent was given a relevant result or suggestion and took no account of it.
  - id: reasoning_action_mismatch
    name: Acted against its reasoning
    definition: What an agent did is not what it had just concluded it should do.
  - id: premature_termination
    name: Stopped too early
    definition: The run ended with the goal unmet or needed information still outstanding.
  - id: no_or_incomplete_verification
    name: Did not verify
    definition: The result was not checked, or only part of it was.
  - id: incorrect_verification
    name: Verified wrongly
    definition: A check was made, and it reached the wrong conclusion.
