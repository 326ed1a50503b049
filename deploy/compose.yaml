# Three workers for a Temporal cluster and a bucket that you already have.
# Copy worker.env.example to worker.env and fill it in, write config.yaml, and then:
#
#   docker compose up --detach --build
name: baton

services:
  worker:
    image: baton-worker
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    pull_policy: build
    env_file: worker.env
    # Each replica has a home of its own, in its container. Only the settings are shared.
    volumes:
      - type: bind
        source: ./config.yaml
        target: /var/lib/baton/config.yaml
        read_only: true
        bind: {create_host_path: false}
    deploy:
      replicas: 3
    restart: unless-stopped
    # A drain may take 20 s, and the default of 10 would cut it short.
    stop_grace_period: 45s
