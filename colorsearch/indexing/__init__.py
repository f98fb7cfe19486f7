"""The indexing pipeline, and the verification and repair of the indexes against the database."""
