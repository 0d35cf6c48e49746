"""Who, how much and which round: read from a story, and merged into a deal sheet."""
