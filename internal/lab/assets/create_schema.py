"""Make Ironic's tables, as ironic-dbsync does, with node ids that are never used twice.

SQLite would give a deleted node's id to the next one, and Ironic then fails the delete as it unlocks that id.
"""

from ironic.cmd import dbsync
from ironic.db.sqlalchemy import models


def main() -> None:
    models.Node.__table__.dialect_options["sqlite"]["autoincrement"] = True
    dbsync.main()
