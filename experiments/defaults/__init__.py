"""The accuracy of jaxraman's defaults, and how far their answers can be trusted."""
