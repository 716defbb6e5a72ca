version: 1
annotators:
- ana
- ben
order: random
size: 2
overlap: 0.5
seed: 0
taxonomy:
  name: desk
  categories:
  - id: gave_up
    name: Gave up
    definition: Stopped.
runs:
  r0:
  - ana
  - ben
  r1:
  - ana
