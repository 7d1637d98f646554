export async function main(_argv: string[]): Promise<void> {
  throw new Error("The commands are not built yet.");
}
