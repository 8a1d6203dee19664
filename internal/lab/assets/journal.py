"""Print the changes of provision state as JSON, but for the first argv[1]. The first call begins the journal.

Triggers write it in the transaction of each change, so no crash of Ironic loses an entry or invents one.
"""

import json
import sqlite3
import sys

ENTRY = """INSERT INTO journal VALUES (json_object(
    'node', {node}.name, 'uuid', {node}.uuid,
    'from', {before}, 'to', {after}, 'target', {node}.target_provision_state,
    'image', json_extract({node}.instance_info, '$.image_source'),
    'member', json_extract({node}.instance_info, '$.configdrive.meta_data.name')))"""

SCHEMA = f"""
CREATE TABLE IF NOT EXISTS journal (entry TEXT);
CREATE TRIGGER IF NOT EXISTS enrolled AFTER INSERT ON nodes
BEGIN {ENTRY.format(node="new", before="NULL", after="new.provision_state")}; END;
CREATE TRIGGER IF NOT EXISTS moved AFTER UPDATE ON nodes WHEN old.provision_state != new.provision_state
BEGIN {ENTRY.format(node="new", before="old.provision_state", after="new.provision_state")}; END;
CREATE TRIGGER IF NOT EXISTS deleted AFTER DELETE ON nodes
BEGIN {ENTRY.format(node="old", before="old.provision_state", after="NULL")}; END;
"""

with sqlite3.connect("ironic.db", timeout=60) as database:
    database.executescript(SCHEMA)
    # Only a read: a write from outside can fail a transaction of Ironic's.
    rows = database.execute("SELECT entry FROM journal WHERE rowid > ? ORDER BY rowid", [int(sys.argv[1])])
    print(json.dumps([json.loads(entry) for (entry,) in rows]))
