/** The version of the stored format that `schema/` describes. Raising it needs a step in `migrations/`. */
export const schemaVersion = 2;
