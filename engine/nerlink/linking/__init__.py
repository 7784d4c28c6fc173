"""From mentions to links: candidates, features, class rules and ranking."""
