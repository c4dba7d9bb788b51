"""The site's pages, by subject. Views ask `visibility` what to show, and leave every change to `services`."""
