"""What outlives a restart: SQLite files, export and import."""
