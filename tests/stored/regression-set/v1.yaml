version: 1
name: 'Rule broken: keep'
cause: rule:keep
needs:
- rules
tasks:
  '000':
    runs: 2
    failed: 2
    with_cause: 2
  '001':
    runs: 2
    failed: 2
    with_cause: 2
other_tasks:
  '002': 2
  '003': 2
