"""HTTP infrastructure that all features share: middleware, authentication, limits and responses."""
