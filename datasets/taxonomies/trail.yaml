version: 1
name: trail
credit: The categories are those of the TRAIL benchmark; the wording is this project's.
categories:
  - id: language_only_hallucination
    name: Invented a fact
    definition: The agent asserted something with no support, and no tool was involved.
  - id: tool_related_hallucination
    name: Invented a tool result
    definition: The agent reported a call, a result or a tool's ability that does not exist.
  - id: poor_information_retrieval
    name: Retrieved the wrong thing
    definition: What was searched for or fetched does not bear on the question.
  - id: tool_output_misinterpretation
    name: Misread a tool's output
    definition: The agent took a tool's answer to mean something that it does not.
  - id: incorrect_problem_identification
    name: Misread the problem
    definition: The agent set about a different problem from the one posed.
  - id: tool_selection_errors
    name: Chose the wrong tool
    definition: Another of the available tools was the one for this job.
  - id: formatting_errors
    name: Wrong format
    definition: Code, arguments or an answer did not have the required shape.
  - id: instruction_non_compliance
    name: Ignored an instruction
    definition: The agent did otherwise than it was plainly told.
  - id: tool_definition_issues
    name: Tool badly defined
    definition: A tool's description or schema does not match what the tool does.
  - id: environment_setup_errors
    name: Environment not set up
    definition: A package, key, permission or setting that the run needs was absent.
  - id: rate_limiting
    name: Rate limited
    definition: A service turned a call away because too many had been made.
  - id: authentication_errors
    name: Not authenticated
    definition: A service did not accept the credentials.
  - id: service_errors
    name: Service error
    definition: A service failed on its own side.
  - id: resource_not_found
    name: Resource not found
    definition: The file, page or record asked for was not there.
  - id: resource_exhaustion
    name: Out of resources
    definition: Memory, disk or another allowance ran out.
  - id: timeout_issues
    name: Timed out
    definition: An operation did not finish in the time allowed.
  - id: context_handling_failures
    name: Lost context
    definition: The agent forgot or overlooked what had been established earlier in the run.
  - id: resource_abuse
    name: Wasted calls
    definition: Tools were called over and over with nothing gained.
  - id: goal_deviation
    name: Drifted from the goal
    definition: The agent left its plan or its task for something else.
  - id: task_orchestration
    name: Poor coordination
    definition: Subtasks were badly divided, ordered or handed over.
