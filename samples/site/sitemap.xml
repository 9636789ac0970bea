<?xml version="1.0" encoding="UTF-8"?>
<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">
  <url><loc>http://127.0.0.1:8417/</loc></url>
  <url><loc>http://127.0.0.1:8417/seeds.html</loc></url>
  <url><loc>http://127.0.0.1:8417/visit.html</loc></url>
  <url><loc>http://127.0.0.1:8417/guides/</loc></url>
  <url><loc>http://127.0.0.1:8417/guides/beans.html</loc></url>
  <url><loc>http://127.0.0.1:8417/guides/tomatoes.html</loc></url>
</urlset>
