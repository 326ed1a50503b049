members:
  - {name: dev-a, role: dev}
  - {name: dev-b, role: dev}
  - {name: rev, role: reviewer}
daily_budget: 20
