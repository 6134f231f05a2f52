/**
 * Asks once for each key. A failure is forgotten, so that it can be tried again.
 * @template Key, Value
 * @param {(key: Key) => Promise<Value>} load
 * @param {[Key, Value | null][]} [known] Answers that came with another.
 * @returns {(key: Key) => Promise<Value>}
 */
export function remember(load, known = []) {
  /** @type {Map<Key, Promise<Value>>} */
  const answers = new Map();
  for (const [key, value] of known) if (value) answers.set(key, Promise.resolve(value));
  return (key) => {
    let answer = answers.get(key);
    if (!answer) {
      answer = load(key);
      answers.set(key, answer);
      answer.catch(() => answers.delete(key));
    }
    return answer;
  };
}
