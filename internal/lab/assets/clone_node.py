"""Copies the one node of an Ironic's database, and its port: the API would take minutes for thousands.

Usage: clone_node.py DATABASE TOTAL
"""

import sqlite3
import sys
import uuid


def clone(database: sqlite3.Connection, table: str, changes: dict[str, object]) -> None:
    row = dict(database.execute(f"SELECT * FROM {table} WHERE id = 1").fetchone()) | changes
    database.execute(f"INSERT INTO {table} ({', '.join(row)}) VALUES ({', '.join('?' * len(row))})", list(row.values()))


with sqlite3.connect(sys.argv[1]) as connection:
    connection.row_factory = sqlite3.Row
    for i in range(1, int(sys.argv[2])):
        mac = f"52:54:00:00:{i >> 8:02x}:{i & 0xFF:02x}"
        clone(connection, "nodes", {"id": i + 1, "uuid": str(uuid.uuid4()), "name": f"m-{i}"})
        clone(connection, "ports", {"id": i + 1, "uuid": str(uuid.uuid4()), "node_id": i + 1, "address": mac})
