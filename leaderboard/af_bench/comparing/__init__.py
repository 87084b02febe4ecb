"""Methods side by side: the tables and figures of a paper, which the site shows too."""
