source: {type: forge, label: baton}
action: {role: dev}
