"""Make Ironic's tables, as ironic-dbsync does, with node ids that are never used twice.

SQLite would give a deleted node's id to the next one, and Ironic then fails the delete as it unlocks that id.
"""

import importlib
import importlib.util


def main() -> None:
    programs = "ironic.command" if importlib.util.find_spec("ironic.command") else "ironic.cmd"
    dbsync = importlib.import_module(f"{programs}.dbsync")
    models = importlib.import_module("ironic.db.sqlalchemy.models")
    models.Node.__table__.dialect_options["sqlite"]["autoincrement"] = True
    dbsync.main()
