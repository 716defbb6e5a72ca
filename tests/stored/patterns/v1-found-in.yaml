version: 1
patterns:
- pattern: retry-loop-get-parcel-681b1d
  name: The same get_parcel call repeated
  short_name: 'Retry loop: get_parcel'
  uses_reference: false
  any:
  - all:
    - finding: retry_loop
      subject: get_parcel
found_in:
  runs: 40
  counts: 12093e03=40 2a8c6eb7=40 3903e01b=40 3f978ce1=40 420160a7=40 56eb1f63=40 6b281412=40 6bae2726=40 7914f755=40
    a75e67db=40 b1d841cf=40 b6b7ac18=40 badf955d=40 c577bcc5=40 0f070147=10 1039bbba=10 5722b2c7=10 f812f7d6=10
