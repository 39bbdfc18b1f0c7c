name: leakbench

x-common: &common
  build:
    context: ..
    dockerfile: docker/Dockerfile
  platform: linux/amd64  # the platform of every lock
  user: ${LEAKBENCH_USER:-1000:1000}
  init: true
  volumes:
    - cache:/cache
    - ../cases:/project/cases:ro
    - ../results:/project/results

services:
  cpu:
    <<: *common
    profiles: [cpu]
    entrypoint: [leakbench, run]
    command: [tfa-cutout-xla@0.19.0, tfa-cutout-xla@0.20.0]
    environment:
      LEAKBENCH_MACHINE: ${LEAKBENCH_MACHINE:-docker}

  gpu:
    <<: *common
    profiles: [gpu]
    entrypoint: [leakbench, run, --variant, gpu]
    command: [tfa-cutout-xla, gpflow-scipy-minimize]
    environment:
      LEAKBENCH_MACHINE: ${LEAKBENCH_MACHINE:-docker}
    deploy:
      resources:
        reservations:
          devices:
            - driver: nvidia
              count: 1
              capabilities: [gpu]

  dashboard:
    <<: *common
    entrypoint:
      - sh
      - -c
      # A damaged result file fails publish, but leaves a site that is worth serving.
      - >-
        leakbench publish --out /tmp/html;
        test -f /tmp/html/index.html && exec python -m http.server 8080 --directory /tmp/html
    ports:
      - 127.0.0.1:8080:8080

volumes:
  cache:
