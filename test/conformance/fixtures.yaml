# What cannot pass, because it asks for a tool, resource or prompt of the suite's
# own test server. Any other failure fails the run, and so does a pass here.
server:
  - elicitation-sep1034-defaults
  - elicitation-sep1330-enums
  - http-custom-header-server-validation
  - input-required-result-basic-elicitation
  - input-required-result-basic-list-roots
  - input-required-result-basic-sampling
  - input-required-result-capability-check
  - input-required-result-missing-input-response
  - input-required-result-multi-round
  - input-required-result-multiple-input-requests
  - input-required-result-non-tool-request
  - input-required-result-request-state
  - input-required-result-result-type
  - input-required-result-tampered-state
  - input-required-result-validate-input:sep-2322-error-on-protocol-error
  - json-schema-2020-12
  - prompts-get-embedded-resource
  - prompts-get-simple
  - prompts-get-with-args
  - prompts-get-with-image
  - resources-read-binary
  - resources-read-text
  - resources-subscribe
  - resources-templates-read
  - resources-unsubscribe
  - server-stateless:sep-2575-missing-capability-http-400
  - server-stateless:sep-2575-server-rejects-undeclared-capability
  - tools-call-audio
  - tools-call-elicitation
  - tools-call-embedded-resource
  - tools-call-image
  - tools-call-mixed-content
  - tools-call-sampling
  - tools-call-with-logging
  - tools-call-with-progress

  # A recommendation that Scrim declines: an error never repeats the URI that a caller typed.
  - sep-2164-resource-not-found:sep-2164-data-uri
