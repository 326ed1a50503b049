decls:
  # As deterministic as fmt.Sprintf, which workflowcheck allows; it is flagged
  # only because reflect can reach the garbage collector. Naming os.Stdout or
  # os.Stderr as the writer is still refused.
  fmt.Fprintf: false
  # Payloads are measured with it. It sorts a map's keys, and only caches types.
  encoding/json.Marshal: false
