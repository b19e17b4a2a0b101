"""What every layer needs and none owns: quoting, text, frames, and starting DuckDB."""
