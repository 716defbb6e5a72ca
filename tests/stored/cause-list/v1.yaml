version: 1
causes:
- id: misreads_the_status
  name: Misreads the status
  source: agent
  definition: Takes pending for delivered.
  lesson: Read an order's status before you refund it.
  runs:
  - run-0
  - '007'
- id: key_wants_an_unstated_refund
  name: Key wants an unstated refund
  source: benchmark
  definition: The answer key has a refund that the user never asks for.
  lesson: Add the request to the script, or drop it from the key.
  runs:
  - run-2
