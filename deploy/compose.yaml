# The five-vendor example, with a container for each party. docs/deployment.md describes it.

x-party: &party
  image: ${SEPSET_IMAGE:-sepset}
  pull_policy: never
  init: true
  restart: unless-stopped
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-agent: &agent
  <<: *party
  healthcheck:
    test: [CMD, sepset-agent, status, --timeout, 4s]
    interval: 5s
    timeout: 5s
    start_period: 60s

services:
  # It builds the image for all, and so Compose version 1 needs it to come first.
  coordinator:
    <<: *party
    build: &build
      context: ..
      dockerfile: deploy/Dockerfile
      args: [BASE_IMAGE, PACKAGE]
    command: start-party coordinator compile communicate
    healthcheck: &started
      test: [CMD, test, -e, started]
      interval: 5s
      start_period: 60s
    volumes:
      - exchange:/exchange
      - coordinator:/var/lib/sepset
      - ./circuit/system.yaml:/var/lib/sepset/system.yaml:ro

  keypad:
    <<: *agent
    command: start-party agent keypad a1_gate a0_gate b1_gate b0_gate
    volumes:
      - exchange:/exchange
      - keypad:/var/lib/sepset
      - ./circuit/keypad.yaml:/var/lib/sepset/agent.yaml:ro
      - ../examples/circuit/keypad.bif:/var/lib/sepset/keypad.bif:ro
      - ../examples/circuit/keypad.observed:/var/lib/sepset/keypad.observed:ro

  comparator:
    <<: *agent
    command: start-party agent comparator same1_gate same0_gate equal_lamp_gate
    volumes:
      - exchange:/exchange
      - comparator:/var/lib/sepset
      - ./circuit/comparator.yaml:/var/lib/sepset/agent.yaml:ro
      - ../examples/circuit/comparator.bif:/var/lib/sepset/comparator.bif:ro
      - ../examples/circuit/comparator.observed:/var/lib/sepset/comparator.observed:ro

  adder:
    <<: *agent
    command: start-party agent adder sum0_gate carry_gate half_gate sum1_gate both_gate ripple_gate
      sum2_gate
    volumes:
      - exchange:/exchange
      - adder:/var/lib/sepset
      - ./circuit/adder.yaml:/var/lib/sepset/agent.yaml:ro
      - ../examples/circuit/adder.bif:/var/lib/sepset/adder.bif:ro
      - ../examples/circuit/adder.observed:/var/lib/sepset/adder.observed:ro

  display:
    <<: *agent
    command: start-party agent display lamp4_gate lamp2_gate lamp1_gate small_lamp_gate
    volumes:
      - exchange:/exchange
      - display:/var/lib/sepset
      - ./circuit/display.yaml:/var/lib/sepset/agent.yaml:ro
      - ../examples/circuit/display.bif:/var/lib/sepset/display.bif:ro
      - ../examples/circuit/display.observed:/var/lib/sepset/display.observed:ro

  buzzer:
    <<: *agent
    command: start-party agent buzzer three_gate sound_gate
    volumes:
      - exchange:/exchange
      - buzzer:/var/lib/sepset
      - ./circuit/buzzer.yaml:/var/lib/sepset/agent.yaml:ro
      - ../examples/circuit/buzzer.bif:/var/lib/sepset/buzzer.bif:ro
      - ../examples/circuit/buzzer.observed:/var/lib/sepset/buzzer.observed:ro

  # The sensor field of docs/sensing.md, whose coordinator only has to compile it once.
  field:
    <<: *party
    profiles: [sensing]
    build: *build
    command: start-party coordinator compile
    healthcheck: *started
    volumes:
      - field-exchange:/exchange
      - field:/var/lib/sepset
      - ./sensor-field/system.yaml:/var/lib/sepset/system.yaml:ro

  north:
    <<: *agent
    profiles: [sensing]
    command: start-party agent north storm fire vehicle person
    volumes:
      - field-exchange:/exchange
      - north:/var/lib/sepset
      - ./sensor-field/north.yaml:/var/lib/sepset/agent.yaml:ro
      - ../examples/sensor-field/north.bif:/var/lib/sepset/north.bif:ro
      - ../examples/sensor-field/north.observed:/var/lib/sepset/north.observed:ro

  east:
    <<: *agent
    profiles: [sensing]
    command: start-party agent east storm fire vehicle person
    volumes:
      - field-exchange:/exchange
      - east:/var/lib/sepset
      - ./sensor-field/east.yaml:/var/lib/sepset/agent.yaml:ro
      - ../examples/sensor-field/east.bif:/var/lib/sepset/east.bif:ro
      - ../examples/sensor-field/east.observed:/var/lib/sepset/east.observed:ro

  south:
    <<: *agent
    profiles: [sensing]
    command: start-party agent south storm fire vehicle person
    volumes:
      - field-exchange:/exchange
      - south:/var/lib/sepset
      - ./sensor-field/south.yaml:/var/lib/sepset/agent.yaml:ro
      - ../examples/sensor-field/south.bif:/var/lib/sepset/south.bif:ro
      - ../examples/sensor-field/south.observed:/var/lib/sepset/south.observed:ro

  west:
    <<: *agent
    profiles: [sensing]
    command: start-party agent west storm fire vehicle person
    volumes:
      - field-exchange:/exchange
      - west:/var/lib/sepset
      - ./sensor-field/west.yaml:/var/lib/sepset/agent.yaml:ro
      - ../examples/sensor-field/west.bif:/var/lib/sepset/west.bif:ro
      - ../examples/sensor-field/west.observed:/var/lib/sepset/west.observed:ro

networks:
  default:
    internal: true

volumes:
  exchange:
  coordinator:
  keypad:
  comparator:
  adder:
  display:
  buzzer:
  field-exchange:
  field:
  north:
  east:
  south:
  west:
