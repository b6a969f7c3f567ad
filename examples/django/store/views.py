from django.contrib.auth.decorators import login_required
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from store.models import Order, Product


def cart_of(request):
    return Order.objects.get_or_create(customer=request.user, placed=False)[0]


def catalogue(request):
    return render(request, "store/catalogue.html", {"products": Product.objects.order_by("name")})


def delivery(request):
    return render(request, "store/delivery.html")


@login_required
@require_POST
def add(request, product_id):
    cart_of(request).products.add(get_object_or_404(Product, pk=product_id))
    return redirect("cart")


@login_required
def cart(request):
    order = cart_of(request)
    if request.method == "POST" and order.products.exists():
        order.placed = True
        order.save()
        return redirect("thanks")
    return render(request, "store/cart.html", {"order": order})


def thanks(request):
    return render(request, "store/thanks.html")
