# A worker with git and two agent CLIs. From the repository's root:
#
#   docker build -f deploy/Dockerfile -t baton-worker .
#
# Agents build and test in this image, so start your own FROM it and add your toolchain.

FROM golang:1.26-bookworm AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 go build -ldflags='-s -w' -o /baton-worker ./cmd/baton-worker

FROM node:22-bookworm-slim
RUN apt-get update \
    && apt-get install -y --no-install-recommends bubblewrap ca-certificates curl git git-lfs openssh-client tini \
    && rm -rf /var/lib/apt/lists/*
# The worker takes the turns of each agent CLI that it finds on its PATH.
ARG AGENTS="@anthropic-ai/claude-code@2.1.358 @openai/codex@0.177.3"
RUN if [ -n "$AGENTS" ]; then npm install --global --no-audit --no-fund $AGENTS && npm cache clean --force; fi
RUN useradd --uid 10001 --create-home baton \
    && install -d -o baton -g baton -m 0700 /var/lib/baton
COPY --from=build /baton-worker /usr/local/bin/baton-worker

USER 10001
WORKDIR /home/baton
ENV BATON_HOME=/var/lib/baton BATON_WORKER_LISTEN=:9464
EXPOSE 9464
HEALTHCHECK --interval=15s --timeout=5s --start-period=30s CMD ["curl", "-fsS", "http://127.0.0.1:9464/readyz"]
# tini collects orphans, and passes SIGTERM to the worker alone, which then drains.
ENTRYPOINT ["tini", "--", "baton-worker"]
