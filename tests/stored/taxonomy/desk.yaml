version: 1
name: desk
categories:
- id: gave_up
  name: Gave up
  definition: Stopped.
