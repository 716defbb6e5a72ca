version: 1
patterns:
- pattern: retry-loop-get-parcel-681b1d
  name: Polls for ever
  short_name: Polls for ever
  uses_reference: false
  any:
  - all:
    - finding: retry_loop
      subject: get_parcel
- pattern: unrecovered-error-get-parcel-cc419b
  name: Bad backend
  short_name: Bad backend
  uses_reference: false
  any:
  - all:
    - finding: unrecovered_error
      subject: get_parcel
      detail: 'Error: vault … is sealed'
  - all:
    - phrase: tool
      subject: Served from a stale copy,
- pattern: list-every-customer-6a4bcb
  name: Calls list_every_customer, which passing runs rarely do
  short_name: Calls list…customer
  uses_reference: false
  any:
  - all:
    - call: list_every_customer
