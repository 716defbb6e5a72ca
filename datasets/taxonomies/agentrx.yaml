version: 1
name: agentrx
credit: The categories are AgentRx's (microsoft/AgentRx); the wording is this project's.
categories:
  - id: plan_adherence
    name: Did not follow the plan
    definition: The goal was understood, but a step that the instructions, policy or plan call for was skipped, or one was added.
  - id: invented_information
    name: Invented information
    definition: The agent stated or used something that neither the user nor any tool had given it.
  - id: invalid_invocation
    name: Invalid call
    definition: A call could not work as written, because its arguments were missing, malformed or of the wrong type.
  - id: misread_output
    name: Misread a tool's output
    definition: The tool's answer was right, and the agent overlooked part of it or drew a wrong conclusion from it.
  - id: intent_misalignment
    name: Misread the intent
    definition: The agent mistook what the user wanted, or a limit they set, and worked towards something else.
  - id: underspecified_intent
    name: Request underspecified
    definition: The task could not be finished because the user never supplied something that it needed.
  - id: unsupported_intent
    name: Request not supported
    definition: None of the agent's tools can do what was asked.
  - id: guardrail
    name: Guardrail triggered
    definition: A sound action was stopped by a safety filter or an access restriction.
  - id: system_failure
    name: System failure
    definition: A sound call failed because a service, the network or the harness was not working.
  - id: inconclusive
    name: Inconclusive
    definition: The run failed here, and no other category fits. Say why in the note.
