from django.contrib.auth.views import LoginView
from django.urls import path

from store import views

urlpatterns = [
    path("", views.catalogue, name="catalogue"),
    path("delivery", views.delivery, name="delivery"),
    path("add/<int:product_id>", views.add, name="add"),
    path("cart", views.cart, name="cart"),
    path("thanks", views.thanks, name="thanks"),
    path("accounts/login/", LoginView.as_view(template_name="store/login.html")),
]
