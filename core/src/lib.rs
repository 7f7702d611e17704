//! A sans-IO engine for the Model Context Protocol.
