# Without these, the UI loads a remote script and asks for an email address.
telemetry:
  enabled: false
nux:
  enabled: false
