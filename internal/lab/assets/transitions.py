"""Print the installed Ironic's state machine as JSON: state -> event -> state."""

import json

from ironic.common import states

table: dict[str, dict[str, str]] = {state: {} for state in states.machine.states}
for source, event, target in states.machine:
    table[source][event] = target
print(json.dumps(table))
