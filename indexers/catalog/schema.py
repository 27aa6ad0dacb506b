"""The stored format. docs/architecture.md explains it; a change needs a version and a migration."""

VERSION = 1
APPLICATION_ID = 0x50724C6E  # "PrLn"

STATEMENTS = (
    "CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID",
    # The size is null until the pixels have been seen, which for an import may be never.
    """CREATE TABLE pictures (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        hash BLOB NOT NULL UNIQUE,
        taken TEXT, width INTEGER, height INTEGER,
        imported INTEGER NOT NULL DEFAULT 0
    )""",
    """CREATE TABLE sketches (
        picture INTEGER PRIMARY KEY REFERENCES pictures ON DELETE CASCADE,
        sketch BLOB NOT NULL
    )""",
    # `unread` marks a file whose bytes are still to be hashed. `previous` is then what it held.
    # A row without a size was imported, and has not been met by a scan.
    """CREATE TABLE files (
        folder BLOB NOT NULL, name BLOB NOT NULL,
        size INTEGER, modified INTEGER, changed INTEGER,
        present INTEGER NOT NULL DEFAULT 1,
        unread INTEGER NOT NULL DEFAULT 0,
        picture INTEGER, previous INTEGER, problem TEXT,
        PRIMARY KEY (folder, name)
    ) WITHOUT ROWID""",
    "CREATE INDEX files_of_picture ON files (picture, present)",
    "CREATE INDEX files_unread ON files (folder, name) WHERE unread AND present",
    "CREATE INDEX files_absent ON files (folder, name) WHERE NOT present",
    "CREATE INDEX files_with_problem ON files (folder, name) WHERE problem IS NOT NULL",
    # A digest of a folder's listing. While it is there, the folder's rows agree with that listing.
    "CREATE TABLE listings (folder BLOB PRIMARY KEY, digest BLOB) WITHOUT ROWID",
    "CREATE TABLE roots (folder BLOB PRIMARY KEY) WITHOUT ROWID",
    # Encoders that the library made for itself, each as an .npz.
    "CREATE TABLE encoders (name TEXT PRIMARY KEY, archive BLOB NOT NULL)",
    # Numbers are never used twice, so a FAISS file can tell which rows are newer than it is.
    """CREATE TABLE vectors (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        encoder TEXT NOT NULL,
        picture INTEGER NOT NULL REFERENCES pictures ON DELETE CASCADE,
        vector BLOB NOT NULL,
        UNIQUE (picture, encoder)
    )""",
    "CREATE INDEX vectors_of_encoder ON vectors (encoder, id, picture)",
    # `applies` is 0 where a person said that the label is wrong.
    """CREATE TABLE labels (
        picture INTEGER NOT NULL REFERENCES pictures ON DELETE CASCADE,
        label_set TEXT NOT NULL,
        role TEXT NOT NULL CHECK (role IN ('class', 'tag')),
        source TEXT NOT NULL CHECK (source IN ('person', 'model')),
        label TEXT NOT NULL,
        applies INTEGER NOT NULL DEFAULT 1,
        confidence REAL,
        PRIMARY KEY (picture, label_set, role, source, label)
    ) WITHOUT ROWID""",
    "CREATE INDEX labels_by_people ON labels (label_set, role) WHERE source = 'person'",
)
