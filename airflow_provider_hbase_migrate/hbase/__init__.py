"""One small interface to an HBase cluster, over three protocols."""
