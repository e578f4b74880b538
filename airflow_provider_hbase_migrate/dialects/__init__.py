"""Other tools' job definitions and macros, turned into our job specs."""
