const NAME = "toolyard.key";

/** The API key stays in this tab alone, until it is closed. It is never put in a URL or a cookie. */
export const storedKey = {
  get: (): string | null => sessionStorage.getItem(NAME),
  set: (key: string): void => sessionStorage.setItem(NAME, key),
  clear: (): void => sessionStorage.removeItem(NAME),
};
