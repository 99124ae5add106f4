"""Labels, groups, targets and instruments. Tables, sheets and folders offer fields; `deciding` chooses."""
