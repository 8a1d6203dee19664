"""Print the installed Ironic's state machine as JSON: state -> event -> state."""

import importlib
import importlib.util
import json

home = "state_machine" if importlib.util.find_spec("ironic.common.state_machine") else "states"
machine = importlib.import_module(f"ironic.common.{home}").machine

table: dict[str, dict[str, str]] = {state: {} for state in machine.states}
for source, event, target in machine:
    table[source][event] = target
print(json.dumps(table))
