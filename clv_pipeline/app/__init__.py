"""`clv serve`: a read-only web app over the published warehouse, on the report's templates and facts."""
