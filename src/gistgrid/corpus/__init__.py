"""Many conversations at once: batch runs, their store, Ray, the report and the exports."""
