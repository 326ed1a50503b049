description: Checks that greet.sh prints a name as it is, and gives a verdict as JSON.
read_only: true
command:
  - sh
  - -ec
  - |
    if [ "$(sh greet.sh '%s  \n *')" = 'Hello, %s  \n *!' ]; then
      echo '{"verdict": "approve", "findings": []}'
    else
      echo '{"verdict": "revise", "findings": ["greet.sh alters a name with spaces, %, a backslash or *"]}'
    fi
