CALL full_rebuild();
