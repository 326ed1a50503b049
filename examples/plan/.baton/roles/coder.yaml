description: Rewrites greet.sh to take a name.
command:
  - sh
  - -ec
  - |
    cat > greet.sh <<'END'
    #!/bin/sh
    printf 'Hello, %s!\n' "${1:-world}"
    END
    echo "greet.sh takes an optional name."
