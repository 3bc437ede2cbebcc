"""Where bytes or rows come from: folders, URLs, archives, databases and memory."""
