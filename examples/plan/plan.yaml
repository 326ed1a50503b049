title: Greet people by name
budget: 5
verify: sh test.sh && test -s CHANGELOG.md
steps:
  - id: implement
    role: coder
    prompt: Make greet.sh greet the name in its first argument, or else the world.
    verify: sh test.sh
    retry: {max_attempts: 2}

  - id: review
    role: critic
    prompt: Review greet.sh, and give your verdict.
    depends_on: [implement]
    output_schema:
      type: object
      required: [verdict, findings]
      additionalProperties: false
      properties:
        verdict: {enum: [approve, revise]}
        findings: {type: array, items: {type: string}}

  - id: release
    role: releaser
    prompt: If the review approves, add the change to CHANGELOG.md.
    depends_on: [implement, review]
    approval: true
