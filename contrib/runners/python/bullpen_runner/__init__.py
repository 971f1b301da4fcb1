"""The python runner. An application has no need to import it."""
