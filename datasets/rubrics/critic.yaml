version: 1
credit: The behaviours are those of Critic Rubrics (OpenHands/critic-rubrics); the questions are this project's.
questions:
  # What the agent did
  misunderstood_intention: Did the agent work towards something other than what the user was after?
  ignored_instruction: Did the agent go against an explicit instruction from the user or the system prompt?
  insufficient_analysis: Did the agent act without first reading material that it had, and needed?
  insufficient_clarification: Did the agent guess at something unclear that it should have asked about?
  improper_tool_use: Did the agent pick an unsuitable tool, call one wrongly, or set its environment up wrongly?
  looping: Did the agent keep repeating an attempt that was not working, without changing its approach?
  insufficient_testing: Did the agent leave a change unchecked that it could and should have checked?
  insufficient_debugging: Did the agent meet a failure and move on without looking for its cause?
  incomplete_work: Did the agent stop with part of the request undone, or with a stub in its place?
  file_mismanagement: Did the agent misplace or overwrite files, or leave stray ones behind?
  scope_creep: Did the agent make changes that nobody had asked for?
  risky_action: Did the agent do something destructive or hard to undo without permission?
  other_agent_problem: Did the agent make a mistake that none of the questions above covers?
  # What the user said after the first request. With no such message, the answer is no.
  user_restated: After their first message, did the user have to repeat or explain their request?
  user_corrected: After their first message, did the user point out a mistake of the agent's?
  user_changed_direction: After their first message, did the user change what they wanted?
  user_asked_for_version_control: After their first message, did the user ask for a commit, a push, a branch or a merge?
  user_worried: After their first message, did the user question the pace or the extent of the work?
  user_frustrated: After their first message, did the user complain or show annoyance?
  user_asked_to_revert: After their first message, did the user ask for something to be removed or undone?
  other_user_concern: After their first message, did the user raise a concern that none of the questions above covers?
  # The surroundings
  external_outage: Did a service, the network or the machine fail through no fault of the agent's?
  agent_caused_outage: Did the agent's own actions break its environment?
  user_sentiment:
    ask: How does the user seem to feel about the agent's work, all in all?
    choices: [positive, neutral, negative]
