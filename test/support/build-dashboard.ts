export async function setup(): Promise<void> {
  await import('../../scripts/build-dashboard.js');
}
